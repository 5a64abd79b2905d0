"""GlobalFoundries' GF180MCU, in the variant gf180mcuD: five metals, MiM and 1k poly."""
