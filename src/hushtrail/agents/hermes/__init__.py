"""Hermes."""

from hushtrail.descriptor import Descriptor, Footprint

DESCRIPTOR = Descriptor(
    name="hermes",
    title="Hermes",
    footprint=Footprint(programs=("hermes",), unhooking_variables=("HERMES_HOME",)),
    hook_settings=(".hermes/config.yaml", ".hermes/plugins"),
    traces_history=False,
)
