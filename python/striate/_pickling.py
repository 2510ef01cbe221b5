"""Which device a pickled array or memory loads on."""

from ._core import Device

_keeps_devices = True


def pickle_without_devices() -> None:
    """Makes what this process pickles or unpickles load on the loader's default device."""
    global _keeps_devices
    _keeps_devices = False


def saved_device(device: Device) -> str | None:
    """A name, since the loader may lack the device and not need it."""
    return device.filter if _keeps_devices else None


def loaded_device(saved: str | None) -> Device:
    return Device(saved if _keeps_devices else None)
