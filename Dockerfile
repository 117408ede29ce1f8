FROM python:3.11-slim

WORKDIR /src
# The CPU build of torch first: the default one for Linux brings gigabytes of CUDA.
COPY constraints.txt .
RUN pip install --no-cache-dir --index-url https://download.pytorch.org/whl/cpu --no-deps --constraint constraints.txt torch
COPY . .
RUN pip install --no-cache-dir --constraint constraints.txt . \
    && useradd --create-home neuroplay \
    && install -d -o neuroplay /data

USER neuroplay
WORKDIR /data
ENV NEUROPLAY_HOST=0.0.0.0 NEUROPLAY_DATA_DIR=/data NEUROPLAY_NO_BROWSER=true
RUN python -c "import neuroplay.kit.tape.machine"
VOLUME /data
EXPOSE 8000
CMD ["neuroplay", "serve"]
