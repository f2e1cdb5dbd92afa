import json

import bilby
import h5py
import numpy as np
import pandas as pd
import pytest

from bilby_ringdown_fstat import RingdownError
from bilby_ringdown_fstat.results.full_signal import read_full_signal

VALUES = [[293.5, 0.75], [313.25, 0.875]]


def read(path):
    return {
        name: table[["final_mass", "final_spin"]].to_numpy().tolist()
        for name, table in read_full_signal([str(path)]).items()
    }


@pytest.mark.parametrize(
    "text",
    [
        "Mf af\n293.5 0.75\n313.25 0.875\n",
        "# made by hand\n# final_spin\tfinal_mass\n0.75\t293.5\n\n0.875\t3.1325e2\n# end",
        '\ufeff"Final_Mass", "final_spin"\r\n293.5, 0.75\r\n313.25, 0.875\r\n,\r\n',
        "GW231123;\nMf;af\n293,5;0,75\n313,25;0,875\n",
    ],
)
def test_text_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "t.txt").write_bytes(text.encode())
    assert read(tmp_path / "t.txt") == {"t": VALUES}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("293.5 0.75\n313.25 0.875\n", "column names"),
        ("final_mass_source final_spin\n293.5 0.75\n313.25 0.875\n", "redshifted"),
        ("Mf af\n293.5 0.75\n313.25 nan\n", "row 2"),
        ("Mf af\n293.5 0.75\n313.25\n", "row 2"),
        ("Mf af\n1 293.5 0.75\n5 313.25 0.875\n", "more columns"),
        ("Mf,af\n#VALUE!,0.75\n313.25,0.875\n1,0.5\n", "row 1"),
        ("af Mf\n293.5 0.75\n313.25 0.875\n", "spin of at most 1"),
    ],
)
def test_ambiguous_tables_are_named(tmp_path, text, message):
    (tmp_path / "t.txt").write_text(text)
    with pytest.raises(RingdownError, match=message):
        read(tmp_path / "t.txt")


@pytest.mark.parametrize("name", ["summary.h5", "summary.json"])
def test_pesummary_files_give_every_run_or_the_named_one(tmp_path, name):
    path, labels, columns = tmp_path / name, ["C01:NRSur7dq4", "C01:XPHM"], ["final_mass", "final_spin"]
    if name.endswith("json"):
        run = {"posterior_samples": {"parameter_names": columns, "samples": VALUES}}
        path.write_text(json.dumps({"version": {}} | dict.fromkeys(labels, run)))
    else:
        with h5py.File(path, "w") as file:
            file.create_group("history")
            for label in labels:
                file[f"{label}/posterior_samples"] = pd.DataFrame(VALUES, columns=columns).to_records(index=False)
    assert read(path) == dict.fromkeys(labels, VALUES)
    assert read(f"{path}:C01:XPHM") == {"C01:XPHM": VALUES}
    with pytest.raises(RingdownError, match="no run 'other'"):
        read(f"{path}:other")


@pytest.mark.parametrize("extension", ["hdf5", "json"])
def test_a_bilby_result_gets_its_remnant_from_fits(tmp_path, extension):
    """Equal masses without spin leave 0.9516 of the mass, at a spin of 0.6864 (arXiv:0810.1767)."""
    posterior = pd.DataFrame(dict(mass_1=[50.0, 100], mass_2=[50.0, 100], a_1=0.0, a_2=0.0, tilt_1=0.0, tilt_2=0.0))
    result = bilby.result.Result("imr", str(tmp_path), posterior=posterior, priors={}, search_parameter_keys=[])
    result.save_to_file(extension=extension)
    found = read(tmp_path / f"imr_result.{extension}")["imr_result"]
    np.testing.assert_allclose(found, [[95.16, 0.6864], [190.32, 0.6864]], rtol=1e-3)
