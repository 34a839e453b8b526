gender: [female, male]
ethnicity: [afam, hispanic, other]
score: {min: 0, max: 100, decimals: 2}
fcollege: [no, yes]
mcollege: [no, yes]
home: [no, yes]
urban: [no, yes]
unemp: {min: 0, max: 40, decimals: 1}
wage: {min: 0, max: 30, decimals: 2}
distance: {min: 0, max: 50, decimals: 1}
tuition: {min: 0, max: 5, decimals: 3}
income: [high, low]
region: [other, west]
education: {min: 0, max: 25}
