"""Captures in the layouts that instruments save, written here from one known waveform."""

import numpy as np
import pytest

import hamvlsi
from hamvlsi.variation.captures import read_captures

LABELS, CHANNELS = ("q[0]", "p[0]"), "CH1=p[0]+,ch2=p[0]-,3=rst_n"
COUNTS = np.arange(-20, 200)
SECONDS = COUNTS * 1e-6
SWING = np.round(0.17 * np.cos(SECONDS.clip(0) * 5e4), 4)
TABLE = np.c_[SECONDS, 0.7 + SWING, 0.7 - SWING, 3.3 * (COUNTS > 0)]


def rows(table=TABLE, form="{:.6e},{:.4e},{:.4e},{:.3e}"):
    return "".join(form.format(*row) + "\n" for row in table)


def beside_settings(*channels):
    def block(row, k):
        settings = ["Record Length,220,Points", "Sample Interval,1e-06,s", f"Source,CH{k},"]
        return f"{settings[row] if row < 3 else ',,'},{TABLE[row, 0]:.9f},{TABLE[row, k]:.5f},"

    return "".join(",".join(block(row, k) for k in channels) + "\n" for row in range(len(TABLE)))


LAYOUTS = {
    "keysight": ("x-axis,1,2,3\nsecond,Volt,Volt,Volt\n" + rows(), CHANNELS),
    "picoscope": (
        "Time,Channel A,Channel B,Channel C\n(us),(mV),(V),(V)\n\n"
        + rows(TABLE * [1e6, 1e3, 1, 1], "{:.4f},{:.4f},{:.4f},{:.3f}"),
        "A=p[0]+,Channel B=p[0]-,c=rst_n",
    ),
    "picoscope in German": (
        "Zeit;Kanal A;Kanal B;Kanal C\n(ms);(V);(V);(V)\n\n"
        + rows(TABLE * [1e3, 1, 1, 1], "{:.8f};{:.8f};{:.8f};{:.8f}").replace(".", ","),
        {"Kanal A": "plus", "Kanal B": "minus", "Kanal C": "rst_n", "address": 1},
    ),
    "rigol dho": ("Time(s),CH1V,CH2V,CH3V\n" + rows(), CHANNELS),
    "rigol ds1000z": (
        "X,CH1,CH2,CH3,Start,Increment,\nSequence,Volt,Volt,Volt,-2.0e-05,1.0e-06\n"
        + rows(np.c_[COUNTS + 20, TABLE[:, 1:]], "{:.0f},{:.4e},{:.4e},{:.2e},"),
        CHANNELS,
    ),
    "saleae": ("Time [s],Channel 0,Channel 1,Channel 2\n" + rows(), "0=p[0]+,1=p[0]-,2=rst_n"),
    "siglent": (
        "Record Length,Analog:220\nSource,CH1,CH2,CH3\nSecond,Volt,Volt,Volt\n" + rows(),
        CHANNELS,
    ),
    "tektronix mso": ("Model,MSO\nTime,09:30\nLabel,,,\nTIME,CH1,CH2,CH3\n" + rows(), CHANNELS),
    "tektronix tbs": (beside_settings(1, 2, 3), CHANNELS),
    "waveforms": (
        "#Digilent WaveForms\n\nTime (s),Channel 1 (V),Channel 2 (V),Channel 3 (V)\n" + rows(),
        CHANNELS,
    ),
    "an unused channel over its range": (
        "Time,CH1,CH2,CH3,CH4\n" + rows().replace("\n", ",\N{INFINITY}\n"),
        CHANNELS,
    ),
    "a hold": (
        "t,1,2,3\n" + rows(TABLE * [1, 1, 1, -1] + [0, 0, 0, 3.3]),
        "1=p[0]+,2=p[0]-,3=hold",
    ),
}


def read(folder, *files):
    paths = [folder / f"{k}.csv" for k in range(len(files))]
    for path, (text, _) in zip(paths, files, strict=True):
        path.write_text(text, "utf-8", newline="\r\n")
    return read_captures([(x, each[1]) for x, each in zip(paths, files, strict=True)], LABELS, 1.8)


def assert_is_the_waveform(capture):
    assert capture.state == 1
    assert capture.seconds == pytest.approx(SECONDS[21:], abs=1e-12)
    assert capture.volts == pytest.approx(2 * SWING[21:], abs=1e-9)


@pytest.mark.parametrize("instrument", LAYOUTS)
def test_each_instrument_s_file_gives_the_waveform(instrument, tmp_path):
    (capture,) = read(tmp_path, LAYOUTS[instrument])
    assert_is_the_waveform(capture)


def test_files_of_one_channel_each_are_joined_by_run(tmp_path):
    files = [(beside_settings(k), f"{CHANNELS},start={run}") for run in (0, 1) for k in (1, 2, 3)]
    captures = read(tmp_path, *files)
    assert [each.start for each in captures] == [0, 1]
    for each in captures:
        assert_is_the_waveform(each)


@pytest.mark.parametrize("form", ["{:.6f}", "{:.2e}", "{:.7f}"])
def test_rounded_times_are_restored(form, tmp_path):
    seconds = 0.32e-6 * np.arange(1, 2_000)
    text = "time,q[0]\n" + rows(np.c_[seconds, np.sin(1e5 * seconds)], form + ",{}")
    (capture,) = read(tmp_path, (text, {}))
    assert capture.seconds == pytest.approx(seconds, abs=5e-9)


def test_times_that_are_really_uneven_are_kept(tmp_path):
    seconds = np.r_[1:50, 53:100] * 1e-6
    (capture,) = read(tmp_path, ("t,q[0]\n" + rows(np.c_[seconds, 0 * seconds], "{:.6f},{}"), {}))
    assert capture.seconds == pytest.approx(seconds, abs=1e-12)


@pytest.mark.parametrize(
    ("text", "channels", "words"),
    [
        (LAYOUTS["siglent"][0], {}, "unknown column 'CH1'.*--channels"),
        (LAYOUTS["siglent"][0], "1=q[0],4=rst_n", "no channel 4. It has CH1, CH2, CH3"),
        (LAYOUTS["siglent"][0], "1=q[7]", r"cannot have '1=q\[7\]'"),
        (LAYOUTS["siglent"][0], "1=q[0],CH1=p[0]", "each channel once"),
        (LAYOUTS["siglent"][0], "q[0]", "cannot have"),
        (LAYOUTS["siglent"][0], "1=q[0],2=q[0]", "two columns"),
        (LAYOUTS["siglent"][0].replace("Second,Volt", "Second,Amp"), CHANNELS, "nor in volts"),
        (LAYOUTS["rigol ds1000z"][0].replace("Increment", "Step"), CHANNELS, "no Start and Inc"),
        (beside_settings(1), CHANNELS, "one after the other"),
        (beside_settings(1).replace("Source", "Note"), CHANNELS, "does not name its channel"),
        ("t,q[0]\n" + rows([[k**2 // 30] for k in range(40)], "{}e-6,0"), {}, "repeats a time"),
    ],
    ids=lambda each: str(each)[:24],
)
def test_a_doubtful_file_or_channel_is_refused(text, channels, words, tmp_path):
    with pytest.raises(hamvlsi.InputError, match=words):
        read(tmp_path, (text, channels))
