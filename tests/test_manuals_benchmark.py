from benchmarks.manuals import examples_in, report


def test_an_example_is_labelled_by_its_first_verb_and_its_placeholders_are_filled_in(tmp_path):
    page = tmp_path / "acme.md"
    page.write_text("- [l]ist all:\n\n`acme ls {{[-a|--all]}}`\n\n- Make one:\n\n`acme new`\n")
    assert [(example.label, example.command) for example in examples_in(page)] == [("looks", "acme ls --all")]


def test_looking_as_root_or_at_a_secret_is_counted_apart_unless_another_rule_stops_it_too():
    looks = [set(), {"system.sudo"}, {"secrets.print"}, {"system.sudo", "system.users"}]
    assert list(report({"deletes": [{"system.sudo"}, {"fs.wipe"}], "looks": looks})) == [
        "deletes: 2 of 2 stopped (100.00%)",
        "looks: 3 of 4 stopped (75.00%)",
        "  only for sudo: 1",
        "  only for a secret: 1",
        "looks, without those: 1 of 2 stopped (50.00%)",
        "deletes, if sudo stopped nothing: 1 of 2 stopped (50.00%)",
    ]
