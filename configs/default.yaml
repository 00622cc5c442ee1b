# svmscore settings. A line that is commented out shows the default.
# task: classification          # or regression
# method: classic               # classic; shaped, which ranks a little better; or scorecard, a table of points
# reasons: {}                   # the lender's codes, such as {income: {code: R01, text: Income is low}}
# allow: []                     # stops and warnings to accept, in every command, such as [out-of-range:rate]

data:
  path: ../data/sample/borrowers.csv  # relative to this file
  target: default               # the outcome column
  # outcomes:                   # a file of outcomes, joined by id
  # declined:                   # a condition that marks the applicants who were turned down, for infer_from
  # infer_from:                 # the model that declined the rows with no outcome; theirs are inferred from its PDs
  # bad:                        # the label(s) of a default, where that is not plain
  # good:                       # the other label(s); rows with any third label are left out
  # id:                         # copied to the scored rows; never a predictor
  # date:                       # the loan's date, for the report's vintages
  # weight:                     # a weight of 2 is the row written twice
  # weight_kind:                # count, or relative for amounts and shares
  # columns:                    # use only these
  # drop: []                    # never use these
  # categorical: []             # codes that look like numbers
  # where:                      # use only the rows for which this is true, such as term = 36
  # derive: {}                  # new columns, such as {loan_to_income: loan / income}
  # special: []                 # codes such as -9; or {column: [codes]}
  # missing: []                 # beyond blank, NA, NULL, ? and the like; or {column: [values]}
  # not_missing: []             # usual markers that are real values here
  # recode: {}                  # words that stand for numbers, such as {years: {New: 0}}
  # separator:                  # worked out unless given
  # decimal:                    # worked out unless given
  # thousands:                  # worked out unless given
  # date_format:                # such as '%d/%m/%Y', where dates are ambiguous
  # encoding: utf-8             # such as cp1252
  # header: true                # false: the columns are c1, c2, ...
  # sheet:                      # of a workbook

split:
  # test_size: 0.3              # stratified; 0 for no test set
  # seed: 0                     # of the split and the folds
  # test_path:                  # or test on a second file
  # date:                       # or out of time: a column of dates or period numbers ...
  # test_from:                  # ... and the first test date

features:
  # numeric: auto               # shape, rank, standard or none; auto is shape where the model can have them
  # categories:                 # without shapes: woe (weight of evidence, the default) or onehot
  # ramps: 0                    # without shapes: such as 8, for a curve of its own for each number
  # directions: {}              # how risk moves as a value rises: up, down, valley, peak or free, as in {income: down}
  # other_directions: auto      # for numbers not listed, auto (from the data) or free
  # order: {}                   # levels from safest to riskiest, such as {grade: [A, B, C]}
  # cuts: {}                    # your own bin edges, such as {age: [25, 35, 50]}
  # merge: {}                   # levels that share one value, such as {job: {office: [Manager, Clerk]}}
  # blanks: learned             # what a blank scores as: learned, neutral or worst; or {column: rule}
  # keep: []                    # columns that stay, whatever max_columns would choose
  # max_columns:                # keep only the best so many; 15 on a scorecard
  # max_bins: 8                 # on a scorecard, for each column, beside blanks and special codes
  # min_bin: auto               # on a scorecard, a bin's least share of the rows; auto is 0.02, unless its rate stands out

model:
  # kernel: quadratic           # quadratic, linear, poly, rbf or sigmoid
  # margin: soft                # soft or hard
  # loss: hinge                 # hinge or squared_hinge
  # C: auto                     # the cost of a row's loss; auto suits the number of rows, or the target's scale
  # delta: auto                 # a defaulter's weight: a number, balanced or auto
  # C_pos:                      # a defaulter's cost; with C_neg, in place of C and delta
  # C_neg:                      # a non-defaulter's cost; with C_pos
  # interaction: auto           # scales the second-order terms; on shapes, the most that is tried
  # gamma: scale                # the scale of a poly, rbf or sigmoid kernel
  # coef0: 1.0                  # the constant in a poly or sigmoid kernel
  # degree: 2                   # of a poly kernel
  # epsilon: auto               # in regression, half the tube's width; auto is 0.1 for a share
  # landmarks:                  # approximate an rbf or poly kernel with this many, for large data
  # tol: 1e-06                  # the relative duality gap
  # max_seconds: 600            # for one libsvm fit

groups:
  # rule: sigma                 # sigma, monotone, fixed or pd
  # count: 7                    # how many groups the monotone rule cuts
  # min_share: 0.02             # the least share of a monotone group
  # cuts:                       # the fixed rule's rising scores
  # scale:                      # the pd rule's grades, each with its highest PD, such as {A: 0.01, B: 0.05, C: 1}

probability:
  # folds: 5                    # 0: no extra fits, and PDs are in-sample
  # floor: 0.0005               # the least PD
  # long_run_rate:              # shift the PDs to this mean

points:
  # base: 600                   # the points ...
  # odds: 50                    # ... at these odds of repaying
  # pdo: 20                     # and the points that double the odds

policy:
  # max_pd:                     # approve up to this PD
  # max_score:                  # or up to this score
  # min_points:                 # or from these points up
  # refer_pd:                   # refer beyond that, up to this PD
  # refer_points:               # or down to these points
  # required: []                # refer, if one of these columns is blank, unseen or out of range
  # rules: []                   # such as [{when: age < 18, then: decline, code: K01, text: Under age}]
  # offers: {}                  # limits and prices, such as {rate: 0.06 + 0.6 * model.pd}

tune:
  # grid:                       # such as {C: [1e-4, 1e-3], delta: [5, balanced]}
  # folds: 5                    # for cross-validation
  # metric:                     # group_auc, or auc; mae in regression

validation:
  # psi_amber: 0.1              # these thresholds are conventions
  # psi_red: 0.25               # of the population stability index
  # p_amber: 0.05               # after Holm's correction
  # p_red: 0.01                 # after Holm's correction
  # rate_ratio: 1.25            # a default rate this many times the PD is material
  # auc_fall: 0.02              # a fall in AUC this large is material
  # largest_share: 0.5          # amber when one group holds more
  # prudent_level: 0.9          # confidence of the most prudent PD
  # few_defaults: 20            # a group with fewer gets a most prudent PD
