"""Hooks that run when the session, or the hook's own installation, is no longer whole."""


def test_a_hook_after_the_sessions_end_leaves_no_open_run_and_is_not_last(hooked):
    for event in ("SessionStart", "SessionEnd", "SubagentStop"):
        hooked.hook(hooked.claude(event))
    ended, late = hooked.json("runs")
    assert late["continues"] == ended["run_id"] and late["ended"]
    assert hooked.events("last")[0]["run_id"] == ended["run_id"]


def test_a_hook_whose_settings_are_damaged_still_notes_its_gap(hooked):
    (hooked.home.hook / "settings.json").write_text("")
    hook = hooked.start_hook(hooked.claude("UserPromptSubmit", prompt="Go"))
    assert b"is not recording" in hook.communicate()[1]
    assert hook.returncode == 1  # which agents show, and take for no denial
    hooked.cli("up")
    assert hooked.events(of="capture.gap")[0]["missed"] == 1
