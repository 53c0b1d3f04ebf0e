"""What is published where on an MQTT broker, and how Home Assistant is told of it."""

import hashlib
import re
from functools import lru_cache
from urllib.parse import quote

import msgspec

from reidstream.console.controls import CameraStatus
from reidstream.settings.cameras import MOST_CAMERAS
from reidstream.settings.outputs import Mqtt


class Topics:
    def __init__(self, settings: Mqtt) -> None:
        self._prefix = settings.prefix
        self._discovery = lru_cache(MOST_CAMERAS)(self._entities) if settings.home_assistant else None
        self.events = f"{self._prefix}/events"  # One topic for all, since MQTT keeps order only within a topic.
        self.status = f"{self._prefix}/status"

    def retained(self, cameras: list[CameraStatus]) -> dict[str, bytes]:
        """Everything that the broker should be holding for a newcomer, by topic."""
        messages = {}
        for camera in cameras:
            topic = f"{self._prefix}/cameras/{quote(camera.name, safe='')}"
            state = "up" if camera.up else "down"
            messages[topic] = msgspec.json.encode({"camera": camera.name, "state": state, "people": camera.people})
            if self._discovery:
                messages |= self._discovery(camera.name, topic)
        return messages

    def _entities(self, camera: str, state_topic: str) -> dict[str, bytes]:
        device = f"{_identifier(self._prefix)}_{_identifier(camera)}"
        shared = {
            "state_topic": state_topic,
            "availability_topic": self.status,
            "device": {"identifiers": [device], "name": camera, "manufacturer": "reidstream"},
            "origin": {"name": "reidstream"},
        }
        entities = {
            ("sensor", "people"): {
                "name": "People",
                "value_template": "{{ value_json.people }}",
                "state_class": "measurement",
                "icon": "mdi:account-multiple",
            },
            ("binary_sensor", "occupancy"): {
                "name": "Occupancy",
                "device_class": "occupancy",
                "value_template": "{{ 'ON' if value_json.people else 'OFF' }}",
            },
            ("binary_sensor", "up"): {
                "name": "Picture",
                "device_class": "connectivity",
                "value_template": "{{ 'ON' if value_json.state == 'up' else 'OFF' }}",
            },
        }
        return {
            f"homeassistant/{component}/{device}/{key}/config": msgspec.json.encode(
                {**shared, **entity, "unique_id": f"{device}_{key}"}
            )
            for (component, key), entity in entities.items()
        }


def _identifier(name: str) -> str:
    """Home Assistant allows only these characters. The digest keeps apart names that differ in the others."""
    plain = re.sub(r"[^a-zA-Z0-9-]", "_", name)
    return plain if "_" not in plain else f"{plain}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
