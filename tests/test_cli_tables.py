from cli.tables import print_table


def test_columns_line_up_and_a_name_cannot_steer_the_terminal(capsys):
    print_table(("Name", "State"), [("日本語", "live"), ("a\n\x1b[2J", "revoked")])
    assert capsys.readouterr().out == "Name    State\n日本語  live\na  [2J  revoked\n"
