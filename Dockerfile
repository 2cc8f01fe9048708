# One image for the MLflow server, the Ray head and the Ray workers.
FROM python:3.14-slim

# Older KubeRay operators probe a pod with wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -r /var/lib/apt/lists

COPY . /src
RUN pip install --no-cache-dir -c /src/constraints.txt '/src[postgres,gym]' \
    && rm -r /src \
    && useradd --create-home --uid 1000 sweep

USER sweep
WORKDIR /home/sweep
# New volumes take their owner from these folders. Without the YAML file, a Ray head asks cloud
# metadata servers where it is running.
RUN mkdir artifacts sr-sweep .cache && echo '{}' > ray_bootstrap_config.yaml
