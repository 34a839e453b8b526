Age: {min: 10, max: 110}
Number of sexual partners: {min: 0, max: 100, missing: true}
First sexual intercourse: {min: 0, max: 110, missing: true}
Num of pregnancies: {min: 0, max: 25, missing: true}
Smokes: {categories: [0, 1], missing: true}
Smokes (years): {min: 0, max: 90, decimals: 2, missing: true}
Smokes (packs/year): {min: 0, max: 200, decimals: 2, missing: true}
Hormonal Contraceptives: {categories: [0, 1], missing: true}
Hormonal Contraceptives (years): {min: 0, max: 50, decimals: 2, missing: true}
IUD: {categories: [0, 1], missing: true}
IUD (years): {min: 0, max: 50, decimals: 2, missing: true}
STDs: {categories: [0, 1], missing: true}
STDs (number): {min: 0, max: 12, missing: true}
'STDs:condylomatosis': {categories: [0, 1], missing: true}
'STDs:cervical condylomatosis': {categories: [0, 1], missing: true}
'STDs:vaginal condylomatosis': {categories: [0, 1], missing: true}
'STDs:vulvo-perineal condylomatosis': {categories: [0, 1], missing: true}
'STDs:syphilis': {categories: [0, 1], missing: true}
'STDs:pelvic inflammatory disease': {categories: [0, 1], missing: true}
'STDs:genital herpes': {categories: [0, 1], missing: true}
'STDs:molluscum contagiosum': {categories: [0, 1], missing: true}
'STDs:AIDS': {categories: [0, 1], missing: true}
'STDs:HIV': {categories: [0, 1], missing: true}
'STDs:Hepatitis B': {categories: [0, 1], missing: true}
'STDs:HPV': {categories: [0, 1], missing: true}
'STDs: Number of diagnosis': {min: 0, max: 20}
'STDs: Time since first diagnosis': {min: 0, max: 80, missing: true}
'STDs: Time since last diagnosis': {min: 0, max: 80, missing: true}
'Dx:Cancer': [0, 1]
'Dx:CIN': [0, 1]
'Dx:HPV': [0, 1]
Dx: [0, 1]
Hinselmann: [0, 1]
Schiller: [0, 1]
Cytology: [0, 1]
Biopsy: [0, 1]
