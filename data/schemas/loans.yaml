funded_amnt: {min: 0, max: 100000}
term: [term_36, term_60]
verification_status: [Not_Verified, Source_Verified, Verified]
annual_inc: {min: 0, max: 10000000}
emp_length: [emp_1, emp_2, emp_3, emp_4, emp_5, emp_6, emp_7, emp_8, emp_9, emp_ge_10, emp_lt_1, emp_unk]
delinq_2yrs: {min: 0, max: 50}
inq_last_6mths: {min: 0, max: 50}
revol_util: {min: 0, max: 200, decimals: 1}
acc_now_delinq: {min: 0, max: 20}
open_il_6m: {min: 0, max: 100}
open_il_12m: {min: 0, max: 50}
open_il_24m: {min: 0, max: 50}
total_bal_il: {min: 0, max: 5000000}
all_util: {min: 0, max: 300}
inq_fi: {min: 0, max: 50}
inq_last_12m: {min: 0, max: 100}
delinq_amnt: {min: 0, max: 1000000}
num_il_tl: {min: 0, max: 200}
total_il_high_credit_limit: {min: 0, max: 5000000}
int_rate: {min: 0, max: 50, decimals: 2}
