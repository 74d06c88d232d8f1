def test_roles_are_granted_listed_and_taken_back(masterylens):
    answers = masterylens.file("a.csv", "student,question,correct,class\ns1,q1,1,7A\ns2,q1,0,7B")
    masterylens("import", "Maths", answers)
    masterylens("access", "grant", "Owner@Example.org", "Owner")
    for _ in range(2):
        masterylens(
            "access",
            "grant",
            "t@example.org",
            "teacher",
            "--course",
            "maths",
            "--class",
            "7a",
            "--class",
            "7B",
        )
    masterylens("access", "revoke", "t@example.org", "--class", "7b")
    assert masterylens.table("access", "list")[["email", "role", "course", "class"]].to_numpy().tolist() == [
        ["owner@example.org", "owner", "", ""],
        ["t@example.org", "teacher", "Maths", "7A"],
    ]
    assert "no such role" in masterylens("access", "revoke", "t@example.org", "expert", status=2).stderr


def test_an_address_is_handed_over_or_rebound(masterylens):
    masterylens("access", "grant", "a@example.org", "owner")
    assert "gets its 1 role" in masterylens("access", "hand-over", "A@example.org", "--keep-roles").stderr
    assert masterylens.table("access", "list")["account"].tolist() == ["awaited"]
    assert "No account is tied" in masterylens("access", "rebind", "a@example.org", status=2).stderr
    assert "either" in masterylens("access", "rebind", status=2).stderr
    assert "0 addresses" in masterylens("access", "rebind", "--all").stderr
    assert "Took back 1 role" in masterylens("access", "hand-over", "a@example.org").stderr
