# docker compose up                      a server and two workers, on Tracker
# docker compose up --scale worker=8
# docker compose --profile peer up       adds a second server and its workers
# FOLDER=~/data TASK=wine.csv OPTIONS="--target quality" RUN=wine docker compose up
#
# docs/deployment.md has the rest.

name: skerry

x-skerry: &skerry
  build:
    context: .
    args:
      PACKAGES: ${PACKAGES:-}
  init: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  environment:
    # If this is empty, the first server makes up a token and leaves it in the `token` volume.
    SKERRY_TOKEN: ${SKERRY_TOKEN:-}

x-server: &server
  <<: *skerry
  restart: on-failure:3
  working_dir: /task
  volumes:
    - token:/home/skerry/.config/skerry
    - runs:/runs
    - ${FOLDER:-./examples}:/task:ro

x-worker: &worker
  <<: *skerry
  deploy:
    replicas: 2
  volumes:
    - token:/home/skerry/.config/skerry:ro

services:
  server:
    <<: *server
    command: >-
      server ${TASK:-tracker} --listen 0.0.0.0:5577
      --out /runs/${RUN:-first} --resume ${OPTIONS:-}
    ports: ["127.0.0.1:5577:5577"]

  worker:
    <<: *worker
    command: worker server:5577 --processes 1
    depends_on: [server]

  peer:
    <<: *server
    profiles: [peer]
    command: >-
      server ${TASK:-tracker} --listen 0.0.0.0:5577 --peer server:5577
      --out /runs/${RUN:-first}-peer --resume ${OPTIONS:-}
    ports: ["127.0.0.1:5578:5577"]

  peer-worker:
    <<: *worker
    profiles: [peer]
    command: worker peer:5577 --processes 1
    depends_on: [peer]

volumes:
  token:
  runs:
