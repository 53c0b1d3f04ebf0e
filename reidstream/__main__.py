from reidstream.cli import main

main()
