# Adds an S3 server, and makes it the archive:
#   docker compose -f docker-compose.yml -f docker-compose.s3.yml up --detach
x-archiving: &archiving
  environment:
    GOALQ_ARCHIVE_URL: s3://goalq
    GOALQ_ARCHIVE_ENDPOINT_URL: http://s3:8333
    GOALQ_ARCHIVE_REGION: us-east-1
    GOALQ_ARCHIVE_ACCESS_KEY_ID: goalq
    GOALQ_ARCHIVE_SECRET_ACCESS_KEY: &secret ${S3_SECRET:?set it in .env}

services:
  s3:
    image: chrislusf/seaweedfs:4.18
    # Only the S3 port asks for a key, so the server's other parts listen on its own loopback.
    entrypoint: [weed, server, -dir=/data, -ip=127.0.0.1, -ip.bind=127.0.0.1, -s3, -s3.ip.bind=0.0.0.0]
    command: [-s3.port=8333, -s3.port.iceberg=0, -master.telemetry=false, -master.volumeSizeLimitMB=1024, -volume.max=0]
    environment:
      AWS_ACCESS_KEY_ID: goalq
      AWS_SECRET_ACCESS_KEY: *secret
    ports: ["127.0.0.1:${S3_PORT:-8333}:8333"]
    volumes: ["s3:/data"]
    restart: unless-stopped

  worker: *archiving
  api: *archiving

volumes:
  s3:
