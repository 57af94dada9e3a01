FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY goalq goalq
COPY planner planner
COPY workers workers
COPY api api
RUN python -m venv /opt/goalq && /opt/goalq/bin/pip install --no-cache-dir ".[otel]"

FROM python:3.13-slim
RUN useradd --uid 10001 --create-home goalq
COPY --from=build /opt/goalq /opt/goalq
ENV PATH=/opt/goalq/bin:$PATH PYTHONUNBUFFERED=1
# Your tools and goalq.toml go here.
WORKDIR /app
USER 10001
CMD ["goalq", "worker"]
