"""De Wilde's sigmoid neurons and differential-pair synapses, on SKY130."""
