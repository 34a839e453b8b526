age: {min: 18, max: 110, decimals: 2}
sex: [female, male]
race: {categories: [asian, black, hispanic, other, white], missing: true}
edu: {min: 0, max: 35, missing: true}
income: {categories: [$11-$25k, $25-$50k, '>$50k', under $11k], missing: true}
dzgroup: [ARF/MOSF w/Sepsis, CHF, COPD, Cirrhosis, Colon Cancer, Coma, Lung Cancer, MOSF w/Malig]
num.co: {min: 0, max: 15}
diabetes: [0, 1]
dementia: [0, 1]
ca: [metastatic, no, yes]
hday: {min: 1, max: 365}
scoma: {min: 0, max: 100, missing: true}
meanbp: {min: 0, max: 250, decimals: 1, missing: true}
hrt: {min: 0, max: 300, decimals: 1, missing: true}
resp: {min: 0, max: 100, missing: true}
temp: {min: 25, max: 45, decimals: 2, missing: true}
crea: {min: 0, max: 30, decimals: 2, missing: true}
sod: {min: 100, max: 200, missing: true}
slos: {min: 0, max: 730}
