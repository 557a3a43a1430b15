FROM python:3.11-slim AS build
COPY pyproject.toml README.md /source/
COPY streams /source/streams
RUN python -m venv /opt/gradewire && /opt/gradewire/bin/pip install --no-cache-dir "/source[registry]"

FROM python:3.11-slim
COPY --from=build /opt/gradewire /opt/gradewire
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin gradewire
# A number, so that Kubernetes can check runAsNonRoot.
USER 10001:10001
WORKDIR /tmp
ENV PATH=/opt/gradewire/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    GRADEWIRE_HTTP=0.0.0.0:8000
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["gradewire"]
CMD ["worker"]
