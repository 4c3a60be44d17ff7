# Keep the tag at the Airflow version in constraints.txt.
FROM apache/airflow:slim-3.4.1-python3.11 AS base

# KenLM has no wheel. It is compiled here, so that the final image holds no compiler.
FROM base AS wheels
ARG EXTRAS=cluster,train,semantic
USER 0
# Debian withdraws a package's version at each update, so a pin would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ make \
    && rm -rf /var/lib/apt/lists/*
USER 50000
COPY --chown=50000:0 . /tmp/source
RUN pip wheel --no-cache-dir --constraint /tmp/source/constraints.txt --wheel-dir /tmp/wheels "/tmp/source[${EXTRAS}]"

FROM base
USER 50000
RUN --mount=from=wheels,source=/tmp/wheels,target=/tmp/wheels \
    pip install --no-cache-dir --no-index /tmp/wheels/*.whl
COPY --chown=50000:0 dags/corpusmill_dags.py /opt/airflow/dags/
