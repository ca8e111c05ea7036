# make package CLUSTER_PYTHON=3.10 && docker build -f conf/cluster/Dockerfile .
# CLUSTER_PYTHON must be the version of the base image's python3.
ARG BASE=apache/spark:4.0.1-python3
FROM ${BASE}
ADD dist/environment.tar.gz /opt/revsum/environment
COPY jobs /opt/revsum/jobs
COPY conf /opt/revsum/conf
ENV PYTHONPATH=/opt/revsum/environment
