import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support import Project

# No test may ask a cloud metadata address for credentials.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

# Seeded, and with no deadline, because a kernel's first call compiles it.
settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
