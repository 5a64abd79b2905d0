"""Every fact about the process: SkyWater's SKY130."""
