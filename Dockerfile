FROM python:3.13-slim-trixie AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/antiphon \
    && /opt/antiphon/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.13-slim-trixie
# For the sandbox, which also needs the options in docs/sandbox.md.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap git \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group antiphon \
    && install -d -o antiphon -g antiphon -m 700 /data
COPY --from=build /opt/antiphon /opt/antiphon
ENV PATH=/opt/antiphon/bin:$PATH PYTHONUNBUFFERED=1
USER 10001:10001
# The default data folder, .antiphon, then lies in the volume for every command.
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["antiphon"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
