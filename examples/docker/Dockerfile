# This file has not been run with Docker. Its commands have been run outside it, in a copy of the checkout.
# From the root of a checkout: docker build -f examples/docker/Dockerfile -t stepgraph .

# Debian and not Alpine: Deno, which runs the Python sandbox, needs glibc.
FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci
COPY tsconfig.json ./
COPY src src
RUN npm run build && npm prune --omit=dev

FROM node:24-slim
ENV NODE_ENV=production
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json schema.graphql ./
COPY drizzle drizzle

# The data folder, .stepgraph, lies below the working folder. Without DATABASE_URL and both keys, mount a volume here.
RUN mkdir /data && chown node:node /data
WORKDIR /data
USER node
EXPOSE 4000

# Not /readyz: an instance gets over an outage of its database by itself, and a restart would only repeat its calls.
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:4000/healthz').then((reply) => process.exit(reply.ok ? 0 : 1))"]

# No shell and no npm stands in between, so SIGTERM reaches the server.
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["serve", "--host", "0.0.0.0"]
