# From the top of the repository: docker build --file docs/deploy/Dockerfile --tag comordo .
FROM python:3.11-slim

RUN --mount=target=/source \
    pip install --no-cache-dir --constraint /source/.ci/constraints.txt "/source[production]" \
    && useradd --uid 1000 --create-home comordo \
    && install --directory --owner comordo /data /shared

USER comordo
# The numeric kernels are compiled on first use, and kept where this user may write.
ENV COMORDO_HOME=/data NUMBA_CACHE_DIR=/data/kernels PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["comordo"]
CMD ["serve", "--host", "0.0.0.0"]
