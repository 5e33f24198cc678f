import evoprot


def test_genotypes_that_differ_only_in_case_stay_apart(tmp_path):
    (tmp_path / "t.csv").write_text("id,class,CRP\ns1,AA,1.5\ns2,Aa,2.5\ns3,aa,3.5\n")
    assert evoprot.read(tmp_path / "t.csv").y.tolist() == ["AA", "Aa", "aa"]
