"""What workers and the matcher say to each other, and the sockets that carry it."""
