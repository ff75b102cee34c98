# From the repository's root: docker build -f deploy/Dockerfile -t sayso:0.1.0 .
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
# "[classifier]" adds the local model.
ARG EXTRAS=""
WORKDIR /src
COPY . .
RUN python -m venv --without-pip /opt/sayso \
 && python -m pip --python /opt/sayso/bin/python install --no-cache-dir --constraint requirements.lock ".${EXTRAS}" \
 && install -m 0755 deploy/entrypoint.sh /opt/sayso/bin/sayso-entrypoint

FROM ${BASE}
RUN groupadd --gid 10001 sayso \
 && useradd --uid 10001 --gid 10001 --home-dir /var/lib/sayso --no-create-home --shell /usr/sbin/nologin sayso \
 && install -d -o 10001 -g 10001 -m 0700 /var/lib/sayso
COPY --from=build /opt/sayso /opt/sayso
ENV PATH=/opt/sayso/bin:/usr/local/bin:/usr/bin:/bin \
    HOME=/var/lib/sayso \
    PYTHONUNBUFFERED=1 \
    CONFIGURATION_DIRECTORY=/etc/sayso \
    SAYSO_HOME=/var/lib/sayso/home
USER 10001:10001
WORKDIR /var/lib/sayso
# The gateway, platforms' callbacks, and metrics and probes.
EXPOSE 7463 7464 7465
ENTRYPOINT ["sayso-entrypoint"]
CMD ["--help"]
