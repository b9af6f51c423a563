ARG BASE=python:3.15-slim

FROM ${BASE} AS build
# More to install beside skerry, as in --build-arg PACKAGES="gymnasium scipy".
ARG PACKAGES=""
COPY . /source
RUN python -m venv --without-pip /opt/skerry \
 && python -m pip --python /opt/skerry/bin/python install --no-cache-dir --prefer-binary \
    /source ${PACKAGES}

FROM ${BASE}
COPY --from=build /opt/skerry /opt/skerry
# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --create-home --uid 10001 skerry \
 && install -d -o skerry -m 700 /home/skerry/.config /home/skerry/.config/skerry \
 && install -d -o skerry /runs
ENV PATH=/opt/skerry/bin:$PATH HOME=/home/skerry
USER skerry
WORKDIR /home/skerry
COPY deploy/compile_ahead.py /opt/
RUN python /opt/compile_ahead.py
EXPOSE 5577
ENTRYPOINT ["skerry"]
CMD ["--help"]
