# From the project's root: docker build -f deploy/docker/Dockerfile -t reidstream .

FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY pyproject.toml uv.lock README.md LICENSE ./
COPY reidstream reidstream
RUN UV_PROJECT_ENVIRONMENT=/opt/reidstream uv sync --locked --no-dev --no-editable

FROM python:3.11-slim
RUN useradd --uid 10001 reidstream && install -d -o reidstream -m 700 /var/lib/reidstream
COPY --from=build /opt/reidstream /opt/reidstream
ENV PATH=/opt/reidstream/bin:$PATH
USER 10001
ENTRYPOINT ["reidstream"]
CMD ["--help"]
