# The book's configuration. `uv run python -m scripts.book` stages nbs/ in _proc/ and renders it
# there, so paths are relative to nbs/. After a change to the chapters or to their titles, run
# `uv run python -m scripts.book.navigation`.
project:
  type: book
  output-dir: _book
  resources: [libraries/, reference/*.svg, theme/*.js]

book:
  title: "Distribution-free inference for regression"
  subtitle: "An executable edition of Barber (2020) and Lee and Barber (2021)"
  author: "The dfci_lit project"
  output-file: dfci-lit
  downloads: [pdf]
  search: true
  page-navigation: true
  sidebar:
    title: dfci_lit
    collapse-level: 1
  chapters:
    - 00_start_here.ipynb
    - 01_story.ipynb
    - reference/results.ipynb
    - part: "Guide"
      chapters:
        - guide/10_rare_event.ipynb
        - guide/20_segments.ipynb
        - guide/30_share.ipynb
        - guide/40_many_bins.ipynb
        - guide/50_which_interval.ipynb
        - guide/60_planning.ipynb
        - guide/70_inputs.ipynb
        - benchmarks/30_speed.ipynb
    - part: "Recipes"
      chapters:
        - guide/81_flagging.ipynb
        - guide/82_difference.ipynb
        - guide/83_users.ipynb
        - guide/84_classes.ipynb
        - guide/85_updating.ipynb
        - guide/86_saving.ipynb
    - part: "Barber (2020)"
      chapters:
        - barber/200_overview.ipynb
        - barber/210_lemma_1.ipynb
        - barber/215_resampled.ipynb
        - barber/220_theorem_1.ipynb
        - barber/230_length.ipynb
        - barber/235_shape.ipynb
        - barber/240_lemma_5.ipynb
        - barber/250_lemma_2.ipynb
        - barber/255_lagrangian_duality.ipynb
        - barber/260_allocation.ipynb
        - barber/270_theorem_2.ipynb
        - barber/290_partitions.ipynb
        - barber/300_lemma_3.ipynb
        - barber/305_finite_duality.ipynb
        - barber/310_lemma_4.ipynb
        - barber/320_lemma_6.ipynb
        - barber/325_conditioning.ipynb
        - barber/330_lemma_7.ipynb
        - barber/340_theorem_3.ipynb
        - barber/350_corollary_1.ipynb
        - barber/360_unbounded.ipynb
        - barber/390_errata.ipynb
    - part: "Lee and Barber (2021)"
      chapters:
        - lee_barber/400_overview.ipynb
        - lee_barber/410_lemma_4.ipynb
        - lee_barber/415_lemma_5.ipynb
        - lee_barber/420_lemma_6.ipynb
        - lee_barber/425_lower_bound.ipynb
        - lee_barber/430_lemma_1.ipynb
        - lee_barber/435_lemma_2.ipynb
        - lee_barber/440_theorem_1.ipynb
        - lee_barber/445_special_cases.ipynb
        - lee_barber/450_bootstrap.ipynb
        - lee_barber/452_measuring_coverage.ipynb
        - lee_barber/455_sign_mixture.ipynb
        - lee_barber/460_proposition_1.ipynb
        - lee_barber/465_upper_bound.ipynb
        - lee_barber/466_formal_model.ipynb
        - lee_barber/467_products.ipynb
        - lee_barber/468_list_sums.ipynb
        - lee_barber/470_lemma_3.ipynb
        - lee_barber/471_conditional_moments.ipynb
        - lee_barber/472_repeat_moments.ipynb
        - lee_barber/475_theorem_2.ipynb
        - lee_barber/477_coverage.ipynb
        - lee_barber/480_tuning.ipynb
        - lee_barber/482_learned_inputs.ipynb
        - lee_barber/485_theorem_3.ipynb
        - lee_barber/487_length.ipynb
        - lee_barber/490_sample_size.ipynb
        - lee_barber/492_random_signs.ipynb
        - lee_barber/493_minimum_length.ipynb
        - lee_barber/494_contamination.ipynb
        - lee_barber/495_noiseless.ipynb
    - part: "Sharp intervals"
      chapters:
        - sharp/00_overview.ipynb
        - sharp/05_options.ipynb
        - sharp/10_affine.ipynb
        - sharp/15_hinge.ipynb
        - sharp/17_score_strata.ipynb
        - sharp/20_betting.ipynb
        - sharp/25_bounded_test.ipynb
        - sharp/28_root_search.ipynb
        - sharp/29_binomial.ipynb
        - sharp/30_tails.ipynb
        - sharp/33_losses.ipynb
        - sharp/35_inversion.ipynb
        - sharp/37_tail_split.ipynb
        - sharp/40_repeats.ipynb
        - sharp/50_known_support.ipynb
        - sharp/55_splits.ipynb
        - sharp/60_parameter_selection.ipynb
        - sharp/62_own_rows.ipynb
        - sharp/65_calibration_data.ipynb
        - sharp/70_calibration.ipynb
        - benchmarks/10_widths.ipynb
        - benchmarks/11_binary_groups.ipynb
        - benchmarks/12_bounded_groups.ipynb
        - benchmarks/13_subsets.ipynb
        - benchmarks/14_robustness.ipynb
        - benchmarks/15_continuous.ipynb
        - benchmarks/16_listed_support.ipynb
        - benchmarks/20_comparison.ipynb
    - part: "The checker"
      chapters:
        - proofs/00_overview.ipynb
        - proofs/05_how_to.ipynb
        - proofs/10_terms.ipynb
        - proofs/15_ranges.ipynb
        - proofs/20_algebra.ipynb
        - proofs/30_facts.ipynb
        - proofs/35_rendering.ipynb
        - proofs/37_messages.ipynb
        - proofs/40_kernel.ipynb
        - proofs/50_calculus.ipynb
        - proofs/52_probability.ipynb
        - proofs/53_axioms.ipynb
        - proofs/55_instances.ipynb
        - proofs/58_tactics.ipynb
        - proofs/59_sum_of_squares.ipynb
        - proofs/60_results.ipynb
        - proofs/70_basics.ipynb
        - proofs/72_sums.ipynb
        - proofs/73_inequalities.ipynb
        - proofs/74_samples.ipynb
        - proofs/75_binomial.ipynb
        - proofs/76_distributions.ipynb
        - proofs/77_resampling.ipynb
        - proofs/78_blocks.ipynb
        - proofs/79_trusted_code.ipynb
        - proofs/80_registry.ipynb
    - part: "Appendix: the library's source"
      chapters:
        - 90_validation.ipynb
        - 91_threads.ipynb
        - 92_totals.ipynb
        - 93_intervals.ipynb
        - 94_experiments.ipynb
        - plots/10_style.ipynb
        - inputs/10_tables.ipynb
        - inputs/15_randomization.ipynb
        - inputs/17_strings.ipynb
        - inputs/20_encoding.ipynb
        - inputs/25_keys.ipynb
        - inputs/27_schema.ipynb
        - inputs/28_dictionary_encoding.ipynb
        - inputs/30_deduplication.ipynb
        - inputs/35_groups.ipynb
        - inputs/40_support_sets.ipynb
        - inputs/45_targets.ipynb
        - inputs/47_totals_frames.ipynb
        - inputs/48_leakage.ipynb
        - inputs/50_samples.ipynb
        - inputs/55_engines.ipynb
        - simulation/10_population.ipynb
        - simulation/15_trials.ipynb
        - simulation/20_distributions.ipynb
        - simulation/22_subsets.ipynb
        - simulation/25_cases.ipynb
        - simulation/28_methods.ipynb
        - simulation/29_bisection.ipynb
        - simulation/30_baselines.ipynb
        - simulation/31_priors.ipynb
        - simulation/32_fab.ipynb
        - simulation/33_hedged_capital.ipynb
        - simulation/34_empirical_bayes.ipynb
        - simulation/35_bayes_optimal.ipynb
        - simulation/38_estimates.ipynb
        - simulation/40_coverage.ipynb
        - simulation/42_benchmarks.ipynb
        - simulation/45_tables.ipynb
        - 95_datasets.ipynb
        - models/05_columns.ipynb
        - models/10_features.ipynb
        - models/20_additive.ipynb
        - models/21_trees.ipynb
        - models/22_boosting.ipynb
        - models/25_screening.ipynb
        - models/30_default_model.ipynb
        - models/40_training.ipynb
        - estimators/10_base.ipynb
        - estimators/20_barber.ipynb
        - estimators/30_lee_barber.ipynb
        - estimators/35_out_of_fold.ipynb
        - estimators/40_cross_fitting.ipynb
        - estimators/45_results_table.ipynb
        - estimators/50_conditional_mean.ipynb
        - estimators/60_scores.ipynb
        - diagnostics/10_held_out.ipynb
        - diagnostics/20_fitted_distribution.ipynb
        - diagnostics/23_lower_bounds.ipynb
        - diagnostics/26_descriptions.ipynb
        - diagnostics/30_diagnosis.ipynb
        - diagnostics/40_summary.ipynb
        - diagnostics/45_simulated_totals.ipynb
        - diagnostics/50_width_forecast.ipynb
        - diagnostics/60_planner.ipynb
        - plots/15_labels.ipynb
        - plots/20_intervals.ipynb
        - 96_demo.ipynb
        - 97_cli.ipynb
  appendices:
    - reference/api.ipynb
    - reference/modules.qmd
    - reference/bibliography.ipynb

# The build joins nbs/bib/*.bib into this file.
bibliography: references.bib
link-citations: true
number-depth: 1
tbl-colwidths: false
callout-icon: false
highlight-style: github
filters:
  - { path: theme/book.lua, at: pre-ast }

# The site shows the outputs stored in the notebooks; the tests run them.
execute:
  enabled: false

format:
  html:
    theme: [default, theme/book.scss]
    html-math-method: { method: katex, url: /libraries/katex/ }
    include-after-body: theme/scripts.html
    code-overflow: wrap
    grid: { sidebar-width: 290px, body-width: 900px, margin-width: 210px }
  typst:
    citeproc: true
    template-partials: [theme/typst-show.typ]
