pirat: {min: 0, max: 5, decimals: 3}
hirat: {min: 0, max: 5, decimals: 3}
lvrat: {min: 0, max: 3, decimals: 3}
chist: {min: 1, max: 6}
mhist: {min: 1, max: 4}
phist: [no, yes]
unemp: {min: 0, max: 30, decimals: 1}
selfemp: [no, yes]
insurance: [no, yes]
condomin: [no, yes]
afam: [no, yes]
single: [no, yes]
hschool: [no, yes]
deny: [no, yes]
