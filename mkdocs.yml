site_name: striate
site_dir: build/manual
# With plain file names and the system's fonts, the site can be read from disk with no network.
use_directory_urls: false
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
extra_css: [site.css]
hooks: [scripts/manual.py]
markdown_extensions:
  - attr_list
  - pymdownx.superfences
  - toc:
      permalink: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Overview: index.md
  - Getting started: repository/README.md
  - Coming from other libraries: coming-from.md
  - Guide:
      - scripts.md
      - arrays.md
      - functions.md
      - linalg.md
      - fft.md
      - random.md
      - devices.md
      - loops.md
      - kernels.md
      - numba.md
      - sharing.md
      - ecosystem.md
      - scale-out.md
      - cpp.md
      - faults.md
  - About:
      - Limits and differences: limits.md
      - performance.md
      - architecture.md
      - testing.md
      - repository/CHANGELOG.md
  # scripts/manual.py adds the generated pages.
  - API reference:
      - Conventions: reference.md
