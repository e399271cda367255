# From the repository's root: docker build -f serving/Dockerfile -t gnmt-tf .
FROM python:3.14-slim AS build
COPY . /source
RUN python -m venv /opt/gnmt-tf && /opt/gnmt-tf/bin/pip install --no-cache-dir /source/packaging/runtime

FROM python:3.14-slim
COPY --from=build /opt/gnmt-tf /opt/gnmt-tf
USER 65534:65534
EXPOSE 8500 8501
# Every interface of the container: `docker run -p` decides who can reach it.
ENTRYPOINT ["/opt/gnmt-tf/bin/gnmt-tf", "serve", "--host", "0.0.0.0"]
