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
