"""Gives each track a person. Pure: sightings and times in, events out. `identifier.Identifier` is the way in."""
