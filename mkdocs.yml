site_name: lemmacheck
site_description: Checks the bounds of deep-learning theory for inverse problems
use_directory_urls: false  # so that site/index.html works without a server
strict: true
hooks:
  - .ci/manual/pages.py
  - .ci/manual/mathematics.py
extra_css: [manual.css]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer]

validation:
  anchors: warn
  unrecognized_links: warn

markdown_extensions:
  - md_in_html
  - pymdownx.highlight
  - pymdownx.superfences:
      custom_fences:
        - {name: mermaid, class: mermaid, format: !!python/name:pymdownx.superfences.fence_code_format ''}
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # as on GitHub

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [.ci/manual/examples.py]
            docstring_options: {warnings: false}
            docstring_section_style: list
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

# pages.py adds the notebooks and the API, and lists under "More" any page that is missing here.
nav:
  - Start: index.md
  - Tutorials:
      - A lemma in LaTeX: latex.md
      - A lemma in Python: tutorial.md
      - Certify a network: certify.md
  - How to check lemmas:
      - claims.md
      - objects.md
      - layers.md
      - library.md
      - proofs.md
      - coq.md
      - probes.md
      - pytest.md
  - How to bound networks:
      - lipschitz.md
      - lipschitz-images.md
      - lipschitz-ornn.md
      - risk.md
      - covering.md
  - How to build and train:
      - networks.md
      - constructions.md
      - regularisers.md
      - sparsity.md
      - denoising.md
      - wave.md
      - experiments.md
      - kernels.md
      - cluster.md
  - Reference:
      - verdicts.md
      - glossary.md
      - Commands and names: reference.md
      - formats.md
      - benchmarks.md
      - architecture.md
