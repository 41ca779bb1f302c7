# The image of one scheduler. `make images` builds both, with the folder of `make hosts` as the context.
# The binaries are static, and in a cluster they trust only the service account's certificate.
FROM scratch
# This is volcano or kai.
ARG HOST
COPY gangfit-${HOST} /scheduler
USER 65532:65532
# Both hosts' Deployments give arguments and no command.
ENTRYPOINT ["/scheduler"]
