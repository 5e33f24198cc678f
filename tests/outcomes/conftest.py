import pytest


@pytest.fixture(params=["number", "survival"])
def kind(request):
    return request.param
