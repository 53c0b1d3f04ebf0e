"""One site: decide who each track is. Pure: sightings and times in, events out."""
