# One image for Beam's workers, for the driver, and for Dataflow's template launcher. Build it from the repository's root:
#   docker build -f deploy/Dockerfile -t conro .
ARG BEAM=2.79.0
FROM apache/beam_python3.11_sdk:${BEAM}
ARG BEAM

COPY --from=gcr.io/dataflow-templates-base/python311-template-launcher-base:latest \
    /opt/google/dataflow/python_template_launcher /opt/google/dataflow/python_template_launcher
COPY . /opt/conro
RUN pip install --no-cache-dir "apache-beam==${BEAM}" "/opt/conro[dataflow]"

# The workdir must be writable by this user, which is 1000:1000.
RUN useradd --uid 1000 --create-home conro && install -d -o conro /opt/numba /var/log/dataflow /var/opt/google
USER conro

# The demo compiles numba's loops once, here, instead of on every new worker.
ENV NUMBA_CACHE_DIR=/opt/numba
RUN conro demo > /dev/null

ENV FLEX_TEMPLATE_PYTHON_PY_FILE=/opt/conro/deploy/dataflow/launch.py
