# Values for KAI's Helm chart that run gangfit-kai in shadow mode. See docs/deploying.md.
global:
  # The chart takes all of its images from this one registry.
  registry: registry.example.com
scheduler:
  image:
    name: gangfit-kai
    tag: 1.1.0
  plugins:
    # KAI's topology plugin stays on, since the chart changes the plugins before it changes the image.
    gangfit:
      enabled: true
      priority: 500
      arguments:
        shadow: "true"
