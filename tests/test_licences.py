from importlib.metadata import distributions


def test_no_dependency_is_under_the_agpl():
    stated = {}
    for distribution in distributions():
        fields = distribution.metadata
        # `License` can be a whole text, and the GPL's own mentions the Affero licence.
        licence = fields.get("License-Expression") or (fields.get("License") or "")[:200]
        stated[fields["Name"]] = " ".join([licence, *fields.get_all("Classifier", [])]).lower()
    assert "apache" in stated["prefect"]
    assert [name for name, text in stated.items() if "agpl" in text or "affero" in text] == []
