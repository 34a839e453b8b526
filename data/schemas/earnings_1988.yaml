education: {min: 0, max: 25}
experience: {min: -10, max: 80}
ethnicity: [afam, cauc]
smsa: [no, yes]
region: [midwest, northeast, south, west]
parttime: [no, yes]
wage: {min: 0, max: 50000, decimals: 2}
