import os

from hypothesis import settings

os.environ["QT_QPA_PLATFORM"] = os.environ.get("MARKOVLAB_TEST_PLATFORM", "offscreen")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")
