from datetime import timedelta

import pytest

from conro.console.settings import load_settings
from conro.sessionizer.errors import InputError


def test_flag_over_variable_over_file_over_workdir(tmp_path, monkeypatch):
    (config := tmp_path / "conro.toml").write_text('shards = 2\nbrokers = "file"\nalert_budget = 0.01\n')
    monkeypatch.setenv("CONRO_BROKERS", "variable")
    monkeypatch.setenv("CONRO_ALERT_BUDGET", "0.02")
    monkeypatch.setenv("CONRO_MAIL_DOMAINS", "a.example, b.example")
    settings = load_settings(config, {"timezone": "Asia/Tokyo", "shards": 9}, alert_budget=0.03, brokers=None)
    assert (settings.timezone, settings.shards, settings.brokers, settings.alert_budget) == (
        "Asia/Tokyo",
        2,
        "variable",
        0.03,
    )
    assert settings.mail_domains == ["a.example", "b.example"]


@pytest.mark.parametrize("text", ["90m", "1.5 hours", "5400", 5400, "PT1H30M"])
def test_durations(text):
    assert load_settings(None, allowed_lateness=text).allowed_lateness == timedelta(minutes=90)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("shard = 2", "setting shard: there is no such setting"),
        ("shards = 0", "setting shards"),
        ('quiet_after = "500 ms"', "the units are"),
        ('[topics]\nweb = "x"', '"web" is not one of'),
        ("shards = ", "conro.toml"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, message):
    (config := tmp_path / "conro.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_settings(config)
