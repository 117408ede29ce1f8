# docker compose up                                        one machine
# docker compose --profile cluster up --scale worker=4     with Dask workers beside it
x-neuroplay: &neuroplay
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  neuroplay:
    <<: *neuroplay
    # It trains by itself, and also on the cluster whenever that is up.
    command: [neuroplay, serve, --cluster, "tls://scheduler:8786", --cluster-key, /cluster/key.pem, --with-local]
    environment:
      - NEUROPLAY_PUBLIC_URL
      - NEUROPLAY_TOKEN
      - NEUROPLAY_OPEN
      - NEUROPLAY_WORKERS
    ports:
      - "127.0.0.1:8000:8000"
    volumes:
      - data:/data
      - cluster:/cluster:ro

  scheduler:
    <<: *neuroplay
    profiles: [cluster]
    command: [neuroplay, scheduler, --host, 0.0.0.0, --port, "8786", --cluster-key, /cluster/key.pem]
    healthcheck:
      disable: true
    volumes:
      - cluster:/cluster

  worker:
    <<: *neuroplay
    profiles: [cluster]
    command: [neuroplay, worker, "tls://scheduler:8786", --workers, "1", --cluster-key, /cluster/key.pem]
    healthcheck:
      disable: true
    volumes:
      - cluster:/cluster:ro

volumes:
  data:
  cluster:
