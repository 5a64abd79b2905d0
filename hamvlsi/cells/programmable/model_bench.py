"""The bench of the fast engine for programmable chips, whose noise changes with their codes."""

from dataclasses import dataclass, field, replace

from hamvlsi.cells.linear.identify import modes_of
from hamvlsi.cells.linear.model_bench import ModelBench
from hamvlsi.cells.linear.noise import ChipNoise, NoiseOf
from hamvlsi.cells.programmable.equations import CodeModel
from hamvlsi.cells.programmable.switched import code_table
from hamvlsi.models.system import Floats


@dataclass(frozen=True, eq=False)
class CodedNoise(ChipNoise):
    """It is the noise with one set of codes, and can give that with any other."""

    source: tuple[NoiseOf, CodeModel, float] = field(kw_only=True)  # and its radians a second

    @staticmethod
    def at(bits: Floats, noise_of: NoiseOf, model: CodeModel, rate: float) -> "CodedNoise":
        hardware, codes = model.hardware, model.hardware.codes_of(bits)[None]
        poles, shapes = modes_of(model.equations(model.typical, codes)[0][0])
        poles = rate * (poles.real.clip(max=0) + 1j * poles.imag)
        noise = noise_of(hardware.loads_at(codes)[1][0], (poles, shapes))
        # The load's loop has a higher noise gain than the 2 of a neuron with load pins.
        gain = 1 + hardware.load_ohms * code_table(hardware.dac).summed.mean()
        noise = replace(noise, start_volts=noise.start_volts * gain / 2)
        return CodedNoise(**vars(noise), source=(noise_of, model, rate))


class CodedBench(ModelBench):
    def write(self, bits: Floats) -> None:
        super().write(bits)
        if isinstance(self.noise, CodedNoise):
            self.noise = CodedNoise.at(bits[0], *self.noise.source)
