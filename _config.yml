title: Kinks and Wakes
author: The Kinks and Wakes developers
copyright: "2027"
only_build_toc_files: true

# papermill has already run the notebooks.
execute:
  execute_notebooks: "off"

bibtex_bibfiles: [references.bib]

parse:
  myst_enable_extensions: [colon_fence, dollarmath]

sphinx:
  recursive_update: true
  extra_extensions: [sphinx-mathjax-offline, sphinx.ext.autodoc, sphinx.ext.napoleon, helpers.pipeline.building.api]
  config:
    bibtex_reference_style: author_year
    bibtex_default_style: plain
    nb_render_markdown_format: myst
    myst_heading_anchors: 3
    default_role: py:obj
    autodoc_member_order: bysource
    autodoc_typehints: none
    autodoc_preserve_defaults: true
    html_static_path: [_static]
    html_css_files: [book.css]
    html_js_files: [download.js]
    html_theme_options:
      navbar_persistent: []
      use_download_button: true
