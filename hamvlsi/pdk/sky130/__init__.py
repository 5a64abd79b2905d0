"""SkyWater's open 130 nm process."""
